package embedded

import "syscall"

// stopWithParent has the kernel stop the server when duepost is killed.
func stopWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGTERM }
