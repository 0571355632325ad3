package sock

import "golang.org/x/sys/unix"

func credentials(fd int) (uid, pid int, err error) {
	cred, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	return int(cred.Uid), int(cred.Pid), nil
}

func fileSystem(path string) uint32 {
	var stat unix.Statfs_t
	if unix.Statfs(path, &stat) != nil {
		return 0
	}
	return uint32(stat.Type)
}

func inMemory(path string) bool { return fileSystem(path) == unix.TMPFS_MAGIC }

// onNetwork matters because a socket made by another host looks like a stale one of ours.
func onNetwork(path string) bool {
	const lustre, gpfs = 0x0bd00bd0, 0x47504653
	switch fileSystem(path) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.AFS_FS_MAGIC,
		unix.AFS_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC, lustre, gpfs:
		return true
	}
	return false
}
