package console

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/alerts"
	"github.com/duepost/duepost/internal/auth"
)

var alertActions = map[string]action{
	"test-alert": {Label: "Send a test", scope: auth.Manage, done: "The test notice was delivered.", do: testAlert},
	"delete-alert": {
		Label: "Delete", Question: "Delete this alert? Its address is then told of no trouble.", Danger: true,
		scope: auth.Manage, done: "The alert is deleted.", do: operation(alerts.Delete),
	},
}

func testAlert(p *page, name string) error {
	result, err := alerts.Test(p.Ctx(), p.Caller, name)
	if err != nil || result.Delivered {
		return err
	}
	return route.Errorf(http.StatusBadGateway, "The test notice was not delivered: %s", cmp.Or(result.Failure, fmt.Sprint("HTTP ", result.Status)))
}
