package console_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheAdminIsToldThatThereIsNoAlertURL(t *testing.T) {
	_, admin, _ := openAdmin(t)
	assert.Contains(t, admin.get(appsPage).html, "ALERT_URL is not set")
}
