package svix

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/webhooks"
)

func TestCancelledReadsAsSuccessUnlessStatusesAreExpanded(t *testing.T) {
	t.Parallel()
	expanded := &query{values: url.Values{"expanded_statuses": {"true"}}}

	assert.Equal(t, statusJSON{4, "canceled"}, expanded.statusSpeller()(webhooks.Cancelled))
	assert.Equal(t, statusJSON{0, "success"}, new(query).statusSpeller()(webhooks.Cancelled))
}
