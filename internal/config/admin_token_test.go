package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/config"
)

func TestTheAdminTokenIsASecretOfItsOwn(t *testing.T) {
	t.Parallel()
	own, shared := strings.Repeat("own", 11), strings.Repeat("shared", 6)
	load := func(adminToken string) (config.Settings, error) {
		return config.LoadFrom(map[string]string{"ADMIN_TOKEN": adminToken, "HTTP_TOKENS": "shop:" + shared}, "")
	}

	settings, err := load(" " + own + "\r\n")
	require.NoError(t, err)
	assert.Equal(t, own, settings.AdminToken.Token.Secret())
	assert.Equal(t, auth.Admin, settings.AdminToken.Token.Scopes)
	assert.NotContains(t, fmt.Sprintf("%+v %#[1]v", settings), own)
	assert.Nil(t, mustLoad(t, nil, "").AdminToken.Token)

	for value, cause := range map[string]string{"tiny": "must have 32", shared: "is also the secret of the app shop", "admin:" + own: "must be a secret alone"} {
		_, err := load(value)
		require.ErrorContains(t, err, "ADMIN_TOKEN: "+cause)
		assert.NotContains(t, err.Error(), value)
	}
}
