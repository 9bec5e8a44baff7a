package store

import (
	"fmt"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

var (
	swapGroupScript = redisx.Script{Name: "swap_group", Confirmed: true}
)

var groupReasons = redisx.Reasons{"too-many-groups": fmt.Errorf("%w: an app may have %d URL groups", redisx.ErrLimit, message.MaxGroups)}
