# libseccomp makes the filter of system calls, Zydis decodes instructions, and elfutils reads programs.
target_link_libraries(derail_sim PRIVATE seccomp Zydis dw elf)
