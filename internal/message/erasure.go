package message

import "net/http"

// erasedDamage is why an erased message cannot be sent. As Damage, it also stops a
// node that does not know of erasing.
const erasedDamage = "its content was erased"

// ErasedContent takes the place of all that an erased message held.
func ErasedContent() Content {
	return Content{Request: Request{Method: http.MethodPost}, Damage: erasedDamage}
}

// ExpungedResponse takes the place of the erased response to an attempt of a webhook.
const ExpungedResponse = "EXPUNGED"

// Erased returns what is left of the content once it is erased. A webhook stays in its customer's lists.
func (c *Content) Erased() Content {
	erased := ErasedContent()
	erased.Webhook = c.Webhook
	return erased
}

// IsErased reports whether the content is what ErasedContent returns.
func (c *Content) IsErased() bool {
	return c.Damage == erasedDamage
}
