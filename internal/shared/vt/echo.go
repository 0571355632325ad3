package vt

// KernelEcho is the control character SYN, which terminals ignore. The daemon puts it before output that may hold
// the kernel's echo of a key. A program can turn that echo off with no sign on the screen, so it must not be predicted.
const KernelEcho = 0x16
