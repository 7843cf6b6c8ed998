/* The loader rounds a thread's static TLS up to 64 bytes, and plugins can use what the rounding leaves. So our
   own block is padded to a multiple of 64 bytes, and they have exactly the room that they have without us. */
SECTIONS {
  .tbss : {
    *(.tbss .tbss.*)
    . += (ABSOLUTE(ADDR(.tdata)) - ABSOLUTE(.)) & 63;
  }
} INSERT AFTER .tdata;
