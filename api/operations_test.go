package api_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/pull"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/schedules"
	"github.com/duepost/duepost/internal/topics"
	"github.com/duepost/duepost/workflow"
)

func errorOf[T any](_ T, err error) error { return err }

// The caller has no app, so an operation that got past its check would panic.
func TestEveryOperationChecksItsOwnScope(t *testing.T) {
	ctx, c := t.Context(), &apps.Caller{Token: &auth.Token{Scopes: auth.Read}}
	endpoint := groups.Endpoint{URL: "https://receiver.test"}

	for i, err := range []error{
		errorOf(apps.RevealKeys(ctx, c)), errorOf(apps.RotateKeys(ctx, c)),
		errorOf(queue.Submit(ctx, c, c.NewDraft(nil))), queue.CancelMessage(ctx, c, "id"), errorOf(queue.RescheduleMessage(ctx, c, "id", nil, 0)),
		errorOf(queue.ResendMessage(ctx, c, "id")), workflow.CancelRunWithKey(ctx, c, "key"),
		errorOf(deadletters.Delete(ctx, c, "1-0")), deadletters.DeleteOne(ctx, c, "1-0"),
		errorOf(deadletters.RetryOne(ctx, c, "1-0", deadletters.RetryOptions{})), errorOf(deadletters.RetryAll(ctx, c, nil, deadletters.RetryOptions{})),
		schedules.Create(ctx, c, "s", schedules.Plan{}), schedules.Put(ctx, c, "s", schedules.Plan{}, schedules.KeepPause),
		schedules.Edit(ctx, c, "s", schedules.Changes{}), schedules.Pause(ctx, c, "s"), schedules.Resume(ctx, c, "s"), schedules.Delete(ctx, c, "s"),
		groups.AddEndpoints(ctx, c, "g", endpoint), groups.RemoveEndpoints(ctx, c, "g", endpoint), groups.SetDefaults(ctx, c, "g", nil, true), groups.Delete(ctx, c, "g"),
		lanes.ConfigureQueue(ctx, c, "q", lanes.QueueSettings{}), lanes.DeleteQueue(ctx, c, "q"),
		errorOf(schedules.Run(ctx, c, "s")), groups.Create(ctx, c, "g", endpoint), groups.AddNewEndpoint(ctx, c, "g", endpoint),
		lanes.CreateQueue(ctx, c, "q"), lanes.ChangeQueue(ctx, c, "q", lanes.QueueSettings{}),
		lanes.PauseFlow(ctx, c, "k", true), lanes.ResetFlowRate(ctx, c, "k"), lanes.PinFlow(ctx, c, message.Flow{}), lanes.UnpinFlow(ctx, c, "k", true, true),
		errorOf(pull.Push(ctx, c, "q")), errorOf(pull.Purge(ctx, c, "q")), pull.Delete(ctx, c, "q"),
		errorOf(queue.CancelMessages(ctx, c, 1, nil)), errorOf(queue.CancelMessagesMatching(ctx, c, 1, message.Filter{})), queue.RunMessageNow(ctx, c, "id"),
		errorOf(queue.ClearDeduplication(ctx, c, "id")), errorOf(apps.RevealWebhookKeys(ctx, c, "")), errorOf(apps.ReadAudit(ctx, c, apps.AuditQuery{})),
		errorOf(workflow.CancelRuns(ctx, c, nil, workflow.Query{}, 1)), errorOf(workflow.RetryRuns(ctx, c, nil, nil, workflow.Resume, nil)),
		workflow.ResendCallback(ctx, c, &message.DeadLetter{}), workflow.CancelCallback(ctx, c, &workflow.Run{}),
		topics.Produce(ctx, c, nil), topics.RemoveConsumer(ctx, c, topics.Consumer{}), workflow.CancelRun(ctx, c, "id"),
	} {
		assert.ErrorContains(t, err, "this token lacks the", "operation %d", i)
	}
	_, _, err := workflow.RetryRun(ctx, c, "1-0", workflow.Resume, nil)
	assert.ErrorContains(t, err, "this token lacks the manage scope")
}
