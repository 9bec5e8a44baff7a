package message_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/message"
)

func TestANameMustSurviveBeingPartOfAPath(t *testing.T) {
	assert.NoError(t, message.CheckName("Orders_v1.2-eu"))
	for _, name := range []string{"", ".", "..", "a/b", "a b", "{a}", strings.Repeat("a", message.MaxNameLength+1)} {
		assert.Error(t, message.CheckName(name), name)
	}
}
