package login

import (
	"fmt"
	"os"
	"syscall"
	"unsafe"
)

// LeaveLoginNamespace moves this process's later children from the Mach bootstrap namespace of its
// login to that of its user. The first goes at logout, and takes DNS and user look-up with it.
func LeaveLoginNamespace() error {
	const taskBootstrapPort = 4
	var login, root, user uint32
	task, _, _ := libcCall(taskSelfAddr, 0, 0, 0, 0, 0, 0)
	status, _, _ := libcCall(getSpecialPortAddr, task, taskBootstrapPort, uintptr(unsafe.Pointer(&login)), 0, 0, 0)
	if int32(status) == 0 {
		status, _, _ = libcCall(getRootAddr, uintptr(login), uintptr(unsafe.Pointer(&root)), 0, 0, 0, 0)
	}
	if int32(status) == 0 {
		status, _, _ = libcCall(lookUpPerUserAddr, uintptr(root), 0, uintptr(os.Getuid()), uintptr(unsafe.Pointer(&user)), 0, 0)
	}
	if int32(status) == 0 {
		status, _, _ = libcCall(setSpecialPortAddr, task, taskBootstrapPort, uintptr(user), 0, 0, 0)
	}
	if int32(status) != 0 {
		return fmt.Errorf("panes may lose DNS when this login ends: could not leave its bootstrap namespace (Mach error %#x)", uint32(status))
	}
	return nil
}

// The host binary is built without cgo, so libSystem is called the way that x/sys/unix does it.

//go:linkname libcCall syscall.syscall6
//go:uintptrescapes
func libcCall(fn, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2 uintptr, err syscall.Errno)

// These are set in os_darwin.s.
var taskSelfAddr, getSpecialPortAddr, setSpecialPortAddr, getRootAddr, lookUpPerUserAddr uintptr

//go:cgo_import_dynamic libc_task_self_trap task_self_trap "/usr/lib/libSystem.B.dylib"
//go:cgo_import_dynamic libc_task_get_special_port task_get_special_port "/usr/lib/libSystem.B.dylib"
//go:cgo_import_dynamic libc_task_set_special_port task_set_special_port "/usr/lib/libSystem.B.dylib"
//go:cgo_import_dynamic libc_bootstrap_get_root bootstrap_get_root "/usr/lib/libSystem.B.dylib"
//go:cgo_import_dynamic libc_bootstrap_look_up_per_user bootstrap_look_up_per_user "/usr/lib/libSystem.B.dylib"

// machineID returns the hardware's UUID, or "" if the kernel withholds it.
func machineID() string {
	var uuid [16]byte
	wait := syscall.Timespec{Sec: 1}
	_, _, errno := syscall.Syscall(syscall.SYS_GETHOSTUUID, uintptr(unsafe.Pointer(&uuid)), uintptr(unsafe.Pointer(&wait)), 0)
	if errno != 0 {
		return ""
	}
	return string(uuid[:])
}
