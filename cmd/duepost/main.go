// Command duepost is a scheduled-delivery and webhook service.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/terminal"
)

// The collector runs each time the heap doubles, which for our few megabytes
// would be dozens of times a second under load. This raises the floor. It is
// never touched, so an idle process does not pay for it.
var heapFloor = make([]byte, 32<<20)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a graceful stop; a second one ends the process.
	context.AfterFunc(ctx, stop)

	err := adoptFile()
	if err == nil {
		err = newRootCommand().ExecuteContext(ctx)
	}
	runtime.KeepAlive(heapFloor)
	if err != nil {
		fmt.Fprintln(os.Stderr, "duepost:", terminal.Lines(err.Error()))
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "duepost",
		Short:         "Take an HTTP request now and make it later: signed, retried and on time",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	addGroup(root, "Run a server:", newServeCommand(), newDevCommand(), newInitCommand(), newHealthCommand(), newExportCommand(), newImportCommand(), newSalvageCommand(),
		newDatabaseCommand())
	addGroup(root, "Call a server, with QSTASH_URL and QSTASH_TOKEN:",
		newPublishCommand(), newResendCommand(), newEraseCommand(), newScheduleCommand(), newDLQCommand(), newLogsCommand(), newKeysCommand(), newMigrateCommand(), newApplyCommand(),
		newCustomerCommand(), newEndpointCommand(), newEventTypeCommand(), newSourceCommand(), newCredentialCommand(), newAlertCommand(),
		newVectorCommand())
	addGroup(root, "Administer a server, with QSTASH_URL and ADMIN_TOKEN:", newAppCommand(), newTokenCommand(), newAuditCommand())
	root.AddCommand(newListenCommand(), newDoctorCommand(), newVersionCommand())
	return root
}

// addGroup adds commands that --help lists under a title.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
	}
	root.AddCommand(commands...)
}
