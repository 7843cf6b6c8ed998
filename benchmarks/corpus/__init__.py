"""Programs with one performance fault each, and the same programs with our advice followed."""
