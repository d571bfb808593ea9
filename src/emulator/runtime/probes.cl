// Calls to the race detector, which is the host's code: see emulator/races/detector.hpp.

// OpenCL C has no pointers to functions. The call leaves the 128 bytes below the stack alone.
RARE void call_host(ulong function, ulong a, ulong b, ulong c, ulong d) {
  __asm__ volatile(
      "mov %%rsp, %%rbx; sub $128, %%rsp; and $-16, %%rsp; call *%%rax; mov %%rbx, %%rsp"
      : "+a"(function), "+D"(a), "+S"(b), "+d"(c), "+c"(d)
      :
      : "rbx", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6",
        "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "memory",
        "cc");
}

#define HOOKS(detector) ((global const struct Hooks*)(detector))
#define PROBE(probe, at)                                                                    \
  call_host(HOOKS(launch.header.detector)->on_probe, launch.header.detector, probe, thread, \
            (ulong)(at))
#define TELL(detector, event, a, b) call_host(HOOKS(detector)->on_event, detector, event, a, b)
