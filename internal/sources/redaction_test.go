package sources

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASecretIsFoundHoweverItIsEscaped(t *testing.T) {
	random, letters := rand.New(rand.NewPCG(1, 2)), []rune("aB0+/=\"\\% \t&é😀")
	for range 2000 {
		secret, inJSON := "k", "k"
		for range 1 + random.IntN(8) {
			letter := letters[random.IntN(len(letters))]
			quoted, _ := json.Marshal(string(letter))
			written := strings.ReplaceAll(string(quoted[1:len(quoted)-1]), "/", `\/`)
			if format := []string{"", `\u%04x`, `\u%04X`}[random.IntN(3)]; format != "" {
				written = ""
				for _, unit := range utf16.Encode([]rune{letter}) {
					written += fmt.Sprintf(format, unit)
				}
			}
			secret, inJSON = secret+string(letter), inJSON+written
		}
		for _, written := range []string{secret, inJSON, url.QueryEscape(secret), url.PathEscape(secret)} {
			require.Contains(t, spellings([]byte("<"+written+">"), []byte(secret)), written, secret)
			require.Empty(t, spellings([]byte(written), []byte(secret+"z")), secret)
		}
	}
	assert.Equal(t, []string{`\u0061b`}, spellings([]byte(`\u0061b a\u00 a%6 a\`), []byte("ab")))
}
