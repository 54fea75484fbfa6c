package testenv

import (
	"cmp"
	"os"
	"os/exec"
	"syscall"
)

// dieWithParent keeps a test binary that is killed from leaving its servers behind.
func dieWithParent(server *exec.Cmd, stop os.Signal) {
	server.SysProcAttr = cmp.Or(server.SysProcAttr, &syscall.SysProcAttr{})
	server.SysProcAttr.Pdeathsig, _ = stop.(syscall.Signal)
}

// unprivileged is for programs that refuse to run as root. A user namespace
// gives the program another id and leaves it able to read root's cache folder.
func unprivileged(command *exec.Cmd) *exec.Cmd {
	if os.Geteuid() == 0 {
		ids := []syscall.SysProcIDMap{{ContainerID: nobody, HostID: 0, Size: 1}}
		command.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: ids, GidMappings: ids}
	}
	return command
}
