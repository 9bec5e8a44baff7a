package message

import "net/http"

// erasedDamage is why an erased message cannot be sent. As Damage, it also stops a
// node that does not know of erasing.
const erasedDamage = "its content was erased"

// ErasedContent takes the place of all that an erased message held.
func ErasedContent() Content {
	return Content{Request: Request{Method: http.MethodPost}, Damage: erasedDamage}
}

// IsErased reports whether the content is what ErasedContent returns.
func (c *Content) IsErased() bool {
	return c.Damage == erasedDamage
}
