# x86-64 functions that have a cycle only if their call comes back.
    .macro function name
    .globl \name
    .type \name, @function
\name:
    .endm

    .macro caller name, callee
    function \name
    test %edi, %edi
    jns 2f
1:  call \callee
2:  dec %edi
    js 1b
    ret
    .size \name, . - \name
    .endm

    .text
    function fatal
    call abort@plt
    .size fatal, . - fatal

    function warn
    ret
    .size warn, . - warn

    caller calls_abort, abort@plt
    caller calls_abort_through_slot, *abort@GOTPCREL(%rip)
    caller calls_fatal, fatal@plt
    caller calls_puts, puts@plt
    caller calls_warn, warn@plt

    # Hand-written code with neither a size nor unwind rules.
    function bare
1:  dec %edi
    jnz 1b
    ret
