package forge

import (
	"context"
	"net/http"
	"strings"
	"sync"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/google/go-github/v88/github"

	"github.com/baton/baton/api"
)

type subjectKey struct{}

// about names the repository, or the organization, that the requests under ctx
// concern. A GitHub App has another token for each owner.
func about(ctx context.Context, subject string) context.Context {
	return context.WithValue(ctx, subjectKey{}, subject)
}

// app is a GitHub App.
type app struct {
	signer *ghinstallation.AppsTransport
	client *github.Client // speaks as the App, not as an installation

	mu            sync.Mutex
	installations map[string]int64 // by subject
	tokens        map[int64]*ghinstallation.Transport
}

func newApp(id int64, keyFile, root string, limits *limits) (*app, error) {
	signer, err := ghinstallation.NewAppsTransportKeyFromFile(&transport{limits: limits, repeatable: true}, id, keyFile)
	if err != nil {
		return nil, api.Errorf(api.CodeForgeAuth, "forge.private_key_file %s: %v; put the App's key there, in PEM, and restart the worker", keyFile, err)
	}
	signer.BaseURL = root
	client, err := githubClient(root, signer)
	if err != nil {
		return nil, badSetting("forge.url: %v", err)
	}
	return &app{signer: signer, client: client, installations: map[string]int64{}, tokens: map[int64]*ghinstallation.Transport{}}, nil
}

// installation asks which one covers the subject of ctx.
func (a *app) installation(ctx context.Context) (found *github.Installation, err error) {
	subject, _ := ctx.Value(subjectKey{}).(string)
	if owner, name, isRepo := strings.Cut(subject, "/"); isRepo {
		found, _, err = a.client.Apps.GetRepositoryInstallation(ctx, owner, name)
	} else {
		found, _, err = a.client.Apps.GetOrganizationInstallation(ctx, owner)
	}
	if answered(err, http.StatusNotFound) {
		return nil, api.Errorf(api.CodeForgeAuth, "the GitHub App is not installed on %s, or that does not exist; check the name and install the App there", subject)
	}
	return found, err
}

// token holds the lock throughout, since ghinstallation writes to the shared
// signer when it renews a token.
func (a *app) token(ctx context.Context) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	subject, _ := ctx.Value(subjectKey{}).(string)
	id, known := a.installations[subject]
	if !known {
		found, err := a.installation(ctx)
		if err != nil {
			return "", err
		}
		id = found.GetID()
		a.installations[subject] = id
	}
	if a.tokens[id] == nil {
		a.tokens[id] = ghinstallation.NewFromAppsTransport(a.signer, id)
	}
	token, err := a.tokens[id].Token(ctx)
	if err != nil {
		// The App may have been installed anew, under another ID.
		delete(a.installations, subject)
	}
	return token, err
}

func (a *app) forget() {
	a.mu.Lock()
	defer a.mu.Unlock()
	clear(a.installations)
	clear(a.tokens)
}

func (*app) remedy() string {
	return "check the App's permissions, forge.app_id, forge.private_key_file and this machine's clock"
}
