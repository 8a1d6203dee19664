package lab

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"sync"
)

// Request is one that passed through a Proxy.
type Request struct {
	Method, URI, Body string
	// Status is the real server's, or 0 if the request never reached it.
	Status int
}

// Fault answers in the server's place. With forward it can let the server act first.
type Fault func(w http.ResponseWriter, forward func())

type rule struct {
	pattern     *regexp.Regexp
	skip, times int
	fault       Fault
	hold        func()
}

// Proxy stands in front of a real server, records requests and injects faults.
type Proxy struct {
	*httptest.Server

	upstream *httputil.ReverseProxy
	mu       sync.Mutex
	rules    []*rule
	requests []*Request
}

// NewProxy returns a proxy that is not started yet: call Start or StartTLS.
func NewProxy(target string) *Proxy {
	address, err := url.Parse(target)
	if err != nil {
		panic(err)
	}
	p := &Proxy{upstream: httputil.NewSingleHostReverseProxy(address)}
	p.upstream.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	p.Server = httptest.NewUnstartedServer(p)
	return p
}

// Always is a number of times that has no end.
const Always = -1

// Inject applies fault to the next requests whose "METHOD URI BODY" matches pattern.
func (p *Proxy) Inject(pattern string, times int, fault Fault) {
	p.InjectAfter(pattern, 0, times, fault)
}

// InjectAfter is Inject that lets some matching requests pass first.
func (p *Proxy) InjectAfter(pattern string, skip, times int, fault Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = append(p.rules, &rule{regexp.MustCompile(pattern), skip, times, fault, nil})
}

// Hold passes the next requests that match pattern once wait has returned, and passes their answers back.
func (p *Proxy) Hold(pattern string, times int, wait func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = append(p.rules, &rule{pattern: regexp.MustCompile(pattern), times: times, hold: wait})
}

// Heal removes all faults.
func (p *Proxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = nil
}

// Forget empties the record of requests.
func (p *Proxy) Forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = nil
}

// Requests returns the recorded requests whose "METHOD URI BODY" matches pattern.
func (p *Proxy) Requests(pattern string) []Request {
	compiled := regexp.MustCompile(pattern)
	p.mu.Lock()
	defer p.mu.Unlock()
	var matching []Request
	for _, request := range p.requests {
		if compiled.MatchString(request.line()) {
			matching = append(matching, *request)
		}
	}
	return matching
}

// Verbs returns the provision verbs that the server accepted, in order.
func (p *Proxy) Verbs() []string {
	var verbs []string
	for _, request := range p.Requests(`^PUT \S+/states/provision`) {
		var body struct{ Target string }
		if request.Status == http.StatusAccepted && json.Unmarshal([]byte(request.Body), &body) == nil {
			verbs = append(verbs, body.Target)
		}
	}
	return verbs
}

func (r *Request) line() string { return r.Method + " " + r.URI + " " + r.Body }

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request := &Request{Method: r.Method, URI: r.URL.RequestURI(), Body: string(body)}
	answer := httptest.NewRecorder()
	forward := func() {
		r.Body = io.NopCloser(bytes.NewReader(body))
		p.upstream.ServeHTTP(answer, r)
		p.mu.Lock()
		defer p.mu.Unlock()
		request.Status = answer.Code
	}
	if rule := p.record(request); rule != nil && rule.hold != nil {
		rule.hold()
	} else if rule != nil {
		rule.fault(w, forward)
		return
	}
	forward()
	for name, values := range answer.Header() {
		w.Header()[name] = slices.Clone(values)
	}
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes())
}

func (p *Proxy) record(request *Request) *rule {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, request)
	for _, rule := range p.rules {
		if rule.times == 0 || !rule.pattern.MatchString(request.line()) {
			continue
		}
		if rule.skip > 0 {
			rule.skip--
			continue
		}
		rule.times--
		return rule
	}
	return nil
}

// Answer replies with a fixed status and body.
func Answer(status int, body string) Fault {
	return func(w http.ResponseWriter, _ func()) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// IronicError replies as Ironic does, with JSON inside JSON.
func IronicError(status int, message string) Fault {
	inner, _ := json.Marshal(Object{"faultcode": "Client", "faultstring": message, "debuginfo": nil})
	outer, _ := json.Marshal(Object{"error_message": string(inner)})
	return Answer(status, string(outer))
}

// Drop cuts the connection before the server sees the request.
func Drop(http.ResponseWriter, func()) { panic(http.ErrAbortHandler) }

// LoseReply lets the server act, and then cuts the connection.
func LoseReply(w http.ResponseWriter, forward func()) {
	forward()
	Drop(w, nil)
}

// JSON replies 200 with a document.
func JSON(document any) Fault {
	body, _ := json.Marshal(document)
	return Answer(http.StatusOK, string(body))
}
