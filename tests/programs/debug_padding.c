// Linked last, this makes a program's debug information large enough to be named while it runs.
__asm__(".pushsection .debug_info\n.skip 9 << 20\n.popsection");
