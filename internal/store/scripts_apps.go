package store

import "github.com/duepost/duepost/internal/redisx"

var (
	probeScript            = redisx.Script{Name: "probe"}
	readKeysScript         = redisx.Script{Name: "read_keys"}
	rememberReplicasScript = redisx.Script{Name: "remember_replicas"}
	replaceKeysScript      = redisx.Script{Name: "replace_keys"}
	rotateKeysScript       = redisx.Script{Name: "rotate_keys", Confirmed: true}
	setUpAppScript         = redisx.Script{Name: "set_up_app"}
)
