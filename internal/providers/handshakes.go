package providers

import (
	"encoding/hex"
	"encoding/json"
	"net/http"
)

// MaxChallengeBytes limits the text that a handshake echoes.
const MaxChallengeBytes = 4096

func slackHandshake(c *call, _ string) (*Answer, error) {
	body, err := c.body()
	if textAt(body, "type") != "url_verification" {
		return nil, err
	}
	return echo("challenge", textAt(body, "challenge"))
}

// zoomHandshake signs the sender's text, so it must never run before verification.
func zoomHandshake(c *call, secret string) (*Answer, error) {
	body, err := c.body()
	if textAt(body, "event") != "endpoint.url_validation" {
		return nil, err
	}
	token := textAt(body, "payload", "plainToken")
	if err := checkChallenge("payload.plainToken", token); err != nil {
		return nil, err
	}
	signature := hex.EncodeToString(sign("sha256", []byte(secret), []byte(token)))
	answer, _ := json.Marshal(map[string]string{"plainToken": token, "encryptedToken": signature}) // strings cannot fail
	return &Answer{ContentType: "application/json", Body: string(answer)}, nil
}

func metaHandshake(c *call) (*Answer, error) {
	if c.Method != http.MethodGet {
		return nil, nil
	}
	query := c.query()
	switch {
	case query.Get("hub.mode") != "subscribe":
		return nil, refuse(http.StatusForbidden, "a GET must be Meta's handshake, with hub.mode=subscribe")
	case c.settings.VerifyToken == "":
		return nil, refuse(http.StatusForbidden, "the source has no verifyToken: give it the one that you gave Meta")
	case !sameText(c.settings.VerifyToken, trim(query.Get("hub.verify_token"))):
		return nil, refuse(http.StatusForbidden, "hub.verify_token is not the source's verifyToken")
	}
	return echo("hub.challenge", query.Get("hub.challenge"))
}

func graphHandshake(c *call) (*Answer, error) {
	query := c.query()
	if c.Method != http.MethodPost || !query.Has("validationToken") {
		return nil, nil
	}
	return echo("validationToken", query.Get("validationToken"))
}

func trelloHandshake(c *call) (*Answer, error) {
	if c.Method != http.MethodHead {
		return nil, nil
	}
	return &Answer{}, nil
}

func echo(name, challenge string) (*Answer, error) {
	if err := checkChallenge(name, challenge); err != nil {
		return nil, err
	}
	return &Answer{ContentType: "text/plain", Body: challenge}, nil
}

func checkChallenge(name, challenge string) error {
	if challenge == "" || len(challenge) > MaxChallengeBytes {
		return refuse(http.StatusBadRequest, "the handshake's %s must be text of 1 to %d bytes", name, MaxChallengeBytes)
	}
	return nil
}
