#include "textflag.h"

TEXT taskSelf<>(SB),NOSPLIT,$0-0
	JMP	libc_task_self_trap(SB)
GLOBL	·taskSelfAddr(SB), RODATA, $8
DATA	·taskSelfAddr(SB)/8, $taskSelf<>(SB)

TEXT getSpecialPort<>(SB),NOSPLIT,$0-0
	JMP	libc_task_get_special_port(SB)
GLOBL	·getSpecialPortAddr(SB), RODATA, $8
DATA	·getSpecialPortAddr(SB)/8, $getSpecialPort<>(SB)

TEXT setSpecialPort<>(SB),NOSPLIT,$0-0
	JMP	libc_task_set_special_port(SB)
GLOBL	·setSpecialPortAddr(SB), RODATA, $8
DATA	·setSpecialPortAddr(SB)/8, $setSpecialPort<>(SB)

TEXT getRoot<>(SB),NOSPLIT,$0-0
	JMP	libc_bootstrap_get_root(SB)
GLOBL	·getRootAddr(SB), RODATA, $8
DATA	·getRootAddr(SB)/8, $getRoot<>(SB)

TEXT lookUpPerUser<>(SB),NOSPLIT,$0-0
	JMP	libc_bootstrap_look_up_per_user(SB)
GLOBL	·lookUpPerUserAddr(SB), RODATA, $8
DATA	·lookUpPerUserAddr(SB)/8, $lookUpPerUser<>(SB)
