/* The loader rounds a thread's static TLS up to 64 bytes, and plugins can use what the rounding leaves. So our
   own block is padded to a multiple of 64 bytes, and they have exactly the room that they have without us. */
SECTIONS {
  .tbss : {
    *(.tbss .tbss.*)
    . += (64 - (ABSOLUTE(.) - ADDR(.tdata)) % 64) % 64;
  }
} INSERT AFTER .tdata;
