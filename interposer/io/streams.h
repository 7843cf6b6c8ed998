// C streams. glibc's calls from stdio to read and write can't be interposed, and counting fwrite instead
// would slow every buffered call and say nothing of what reaches the kernel. But each stream makes its system
// calls through a table of functions in libc's data, and we put wrappers in that table.
#pragma once

namespace ov::interposer::io {

// False if the tables are not as expected, or can't be written. A forked child has its parent's result.
bool wrap_streams();

}  // namespace ov::interposer::io
