package admin_test

import (
	"testing"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestAnUnknownAuditActionIsRefusedWithTheKnownOnes(t *testing.T) {
	t.Parallel()
	admin := rig.New(t).Admin
	for _, action := range []string{"nope", "schedule.deleted", "queue,schedule."} {
		reply := admin.Get("/v1/admin/audit?action=" + action)
		reply.Refused(400, "action: ")
		reply.Refused(400, "schedule.delete, ")
	}
	admin.Get("/v1/admin/audit?action=queue,Schedule.Delete").OK()
}
