package message_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/message"
)

func TestADraftsDestinationFollowsItsURL(t *testing.T) {
	url, err := destination.Parse("https://Example.com/a?b")
	require.NoError(t, err)
	var d message.Draft
	d.SetDestination(url)
	assert.Equal(t, url.Text, d.URL)
	assert.Equal(t, url, d.Destination())

	d.URL = "http://other.example/c"
	assert.Equal(t, "http://other.example:80", d.Destination().Origin)
}
