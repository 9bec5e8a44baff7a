package webhooks

import (
	"context"
	"errors"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

// GetCustomer returns a customer by its id or uid, which every operation takes alike.
func GetCustomer(ctx context.Context, caller Caller, customer string) (*Customer, error) {
	if customer == Operator {
		return nil, missingCustomer(redisx.ErrNotFound, customer)
	}
	found, err := caller.customer(ctx, customer, toView)
	if err != nil {
		return nil, err
	}
	return found.clone(), nil
}

// CreateCustomer adds a customer, whose uid must be free.
func CreateCustomer(ctx context.Context, caller Caller, settings CustomerSettings) (_ *Customer, err error) {
	if err := caller.require(toActAsApp); err != nil {
		return nil, err
	} else if err := settings.check(); err != nil {
		return nil, err
	}
	now, err := caller.App.Now(ctx)
	if err != nil {
		return nil, err
	}
	customer := &Customer{ID: newID(customerPrefix), CustomerSettings: settings, CreatedAt: now, UpdatedAt: now}
	defer caller.Audit(ctx, "customer.create", customer.auditTarget(), &err)
	if err := (&revision{after: customerState{customer: customer}}).commit(ctx, caller.App); err != nil {
		return nil, err
	}
	return customer, nil
}

// GetOrCreateCustomer is CreateCustomer, but returns the customer that has the uid, if one has.
func GetOrCreateCustomer(ctx context.Context, caller Caller, settings CustomerSettings) (c *Customer, isNew bool, err error) {
	if err := caller.require(toActAsApp); err != nil {
		return nil, false, err
	} else if err := settings.check(); err != nil {
		return nil, false, err
	}
	for {
		if c, err = GetCustomer(ctx, caller, settings.UID); !errors.Is(err, redisx.ErrNotFound) {
			return c, false, err
		}
		if c, err = CreateCustomer(ctx, caller, settings); !errors.Is(err, errUIDTaken) {
			return c, err == nil, err
		}
	}
}

// PutCustomer replaces a customer's settings, or creates it. If it is named by its uid
// and settings have none, it keeps or gets that uid.
func PutCustomer(ctx context.Context, caller Caller, customer string, settings CustomerSettings) (c *Customer, isNew bool, err error) {
	if settings.UID == "" && !strings.HasPrefix(customer, customerPrefix) {
		settings.UID = customer
	}
	for {
		c, err = UpdateCustomer(ctx, caller, customer, func(s *CustomerSettings) error { *s = settings; return nil })
		if !errors.Is(err, redisx.ErrNotFound) {
			return c, false, err
		}
		if c, err = CreateCustomer(ctx, caller, settings); !errors.Is(err, errUIDTaken) || settings.UID != customer {
			return c, err == nil, err
		}
	}
}

// UpdateCustomer applies change, which may be called more than once.
func UpdateCustomer(ctx context.Context, caller Caller, customer string, change func(*CustomerSettings) error) (*Customer, error) {
	var updated *Customer
	err := caller.revise(ctx, customer, toActAsApp, func(r *revision) error {
		if updated = r.after.customer; updated.ID == Operator {
			return missingCustomer(redisx.ErrNotFound, customer)
		} else if err := change(&updated.CustomerSettings); err != nil {
			return err
		}
		updated.UpdatedAt, r.action, r.target = r.now, "customer.update", updated.auditTarget()
		return updated.check()
	})
	if err != nil {
		return nil, err
	}
	return updated, nil
}

// DeleteCustomer removes a customer with its endpoints and portal tokens. Its webhooks are
// sent no more, and EraseDue expunges them.
func DeleteCustomer(ctx context.Context, caller Caller, customer string) error {
	return caller.revise(ctx, customer, toActAsApp, func(r *revision) error {
		if r.before.customer.ID == Operator {
			return missingCustomer(redisx.ErrNotFound, customer)
		}
		r.after, r.action, r.target = customerState{}, "customer.delete", r.before.customer.auditTarget()
		return nil
	})
}

func (c *Customer) auditTarget() string {
	if c.ID == Operator {
		return "operational"
	}
	return strings.TrimSpace(c.ID + " " + c.UID)
}

var errUIDTaken = apps.Errorf(apps.Conflict, "another customer has this uid")
