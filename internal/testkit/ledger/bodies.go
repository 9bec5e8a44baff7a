package ledger

import (
	"fmt"
	"strconv"
	"strings"
)

const bodyBytes = 256

const payloadStart, payloadEnd = `{"type":"ledger","number":"`, `"}`

// body is a message's number, padded with zeros.
func body(number int) string {
	digits := strconv.Itoa(number)
	return strings.Repeat("0", bodyBytes-len(digits)) + digits
}

// payload is the body that all the messages of a webhook or an event share. It has the first one's number.
func payload(first int) string { return payloadStart + body(first) + payloadEnd }

func (p Plan) body(number int) string {
	if p.Kind == Webhook || p.Kind == SourceEvent {
		return payload(number - int(p.Position))
	}
	return body(number)
}

func numberInBody(content []byte) (int, error) {
	return numberIn(string(content), string(content), body)
}

func numberInPayload(content []byte) (int, error) {
	return numberIn(string(content), strings.TrimSuffix(strings.TrimPrefix(string(content), payloadStart), payloadEnd), payload)
}

// numberIn reads digits, and wants the whole content to be what write makes of them.
func numberIn(content, digits string, write func(int) string) (int, error) {
	number, err := strconv.Atoi(digits)
	if err != nil || content != write(number) {
		return 0, fmt.Errorf("the body %q is not one that was published", content)
	}
	return number, nil
}
