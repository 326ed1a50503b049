package worker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/retry"
)

// registerAttributes adds the search attributes that a namespace lacks. Without
// them a task could not even label itself, and would hang.
func registerAttributes(ctx context.Context, c client.Client, namespace string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	var missing []string
	err := patiently(ctx, func() (err error) {
		missing, err = missingAttributes(ctx, c, namespace)
		return err
	})
	if err != nil || len(missing) == 0 {
		return err
	}
	_, err = c.OperatorService().AddSearchAttributes(ctx, &operatorservice.AddSearchAttributesRequest{
		Namespace:        namespace,
		SearchAttributes: lo.Associate(missing, func(name string) (string, enums.IndexedValueType) { return name, enums.INDEXED_VALUE_TYPE_KEYWORD }),
	})
	// Even after a refusal: another worker or an administrator may just have added them.
	if awaitSearchable(ctx, c, namespace, missing) || err == nil {
		return nil
	}
	return api.Errorf(api.CodeNoEngine, "namespace %s lacks search attributes, and this worker cannot add them (%v); have an administrator run: "+
		"temporal operator search-attribute create --namespace %[1]s --name %[3]s --type Keyword",
		namespace, err, strings.Join(missing, " --type Keyword --name "))
}

// awaitSearchable gives new attributes the moment that they need to reach the server's caches.
func awaitSearchable(ctx context.Context, c client.Client, namespace string, names []string) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return retry.Every(startPause).While(ctx, func() bool { return search(ctx, c, namespace, names...) != nil }) == nil
}

// search fails with InvalidArgument if the namespace lacks one of the attributes.
func search(ctx context.Context, c client.Client, namespace string, names ...string) error {
	query := strings.Join(names, " = '-' AND ") + " = '-'"
	_, err := c.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Namespace: namespace, Query: query})
	return err
}

func missingAttributes(ctx context.Context, c client.Client, namespace string) (missing []string, _ error) {
	known, listErr := c.OperatorService().ListSearchAttributes(ctx, &operatorservice.ListSearchAttributesRequest{Namespace: namespace})
	for _, name := range api.SearchAttributes() {
		kind, found := known.GetCustomAttributes()[name]
		if listErr != nil {
			// A managed cluster keeps its operator service to itself, but anyone may search.
			err := search(ctx, c, namespace, name)
			if found = err == nil; !found && !errors.As(err, new(*serviceerror.InvalidArgument)) {
				return nil, fmt.Errorf("look for the search attributes of namespace %s: %w", namespace, err)
			}
		} else if found && kind != enums.INDEXED_VALUE_TYPE_KEYWORD {
			return nil, api.Errorf(api.CodeNoEngine, "the search attribute %s has the type %s, not Keyword; have an administrator run: "+
				"temporal operator search-attribute remove --namespace %s --name %[1]s", name, kind, namespace)
		}
		if !found {
			missing = append(missing, name)
		}
	}
	return missing, nil
}
