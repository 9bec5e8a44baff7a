package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// A scenario measures something and adds its rows to the table.
type scenario struct {
	position int
	name     string
	run      func(context.Context, *bench) error
}

var scenarios []scenario

// register is called from the init of each scenario's file.
func register(position int, name string, run func(context.Context, *bench) error) {
	scenarios = append(scenarios, scenario{position, name, run})
	slices.SortFunc(scenarios, func(a, b scenario) int { return cmp.Compare(a.position, b.position) })
}

func scenarioNames() string {
	var names []string
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	return strings.Join(names, ", ")
}

func chooseScenarios(list string) ([]scenario, error) {
	if list == "" {
		return scenarios, nil
	}
	var chosen []scenario
	for name := range strings.SplitSeq(list, ",") {
		i := slices.IndexFunc(scenarios, func(s scenario) bool { return strings.EqualFold(s.name, strings.TrimSpace(name)) })
		if i < 0 {
			return nil, fmt.Errorf("no scenario %q; there are: %s", name, scenarioNames())
		}
		chosen = append(chosen, scenarios[i])
	}
	return chosen, nil
}
