package embedded

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTornTransactionIsFoundWhereverItIsCut(t *testing.T) {
	t.Parallel()
	const multi, exec = "*1\r\n$5\r\nMULTI\r\n", "*1\r\n$4\r\nexec\r\n"
	// Its value looks like the end of a transaction.
	const set = "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$14\r\n" + exec + "\r\n"
	const whole = set + multi + set + exec
	const aof = whole + multi + set + set + exec

	for cut := len(whole); cut <= len(aof); cut++ {
		start, torn := findTornTransaction(strings.NewReader(aof[:cut]))

		assert.Equal(t, len(whole+multi) <= cut && cut < len(aof), torn, "cut at %d", cut)
		if torn {
			assert.EqualValues(t, len(whole), start)
		}
	}

	_, torn := findTornTransaction(strings.NewReader(multi + "damage\r\n" + set))
	assert.False(t, torn, "what follows damage is not ours to drop")
}
