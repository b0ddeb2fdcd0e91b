package test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// browser is Chromium with one page, which must log nothing and fetch nothing.
type browser struct {
	t   testing.TB
	ctx context.Context
}

func newBrowser(t testing.TB) browser {
	testjob.Need(t, "chromium")
	path, _ := exec.LookPath("chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path),
		chromedp.WindowSize(1200, 900),
		chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	)
	allocator, endBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, endPage := chromedp.NewContext(allocator)
	var watchers sync.WaitGroup
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx)
		endPage()
		endBrowser()
		watchers.Wait()
	})
	b := browser{t: t, ctx: ctx}
	b.do(chromedp.Navigate("about:blank"))
	b.forbidMessages(&watchers)
	b.forbidRequests(&watchers)
	return b
}

func (b browser) forbidMessages(watchers *sync.WaitGroup) {
	messages := chromedp.Console(b.ctx)
	watchers.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			b.t.Errorf("the console says: %+v", message)
		}
	})
}

func (b browser) forbidRequests(watchers *sync.WaitGroup) {
	requests := chromedp.Events(b.ctx, network.RequestWillBeSent)
	watchers.Go(func() {
		for request, err := range requests {
			if err != nil {
				return
			}
			url := request.Request.URL
			isThePage := strings.HasPrefix(url, "file:") && request.Type == network.ResourceTypeDocument
			if !isThePage && !strings.HasPrefix(url, "data:") {
				b.t.Errorf("the page asks for %s", url)
			}
		}
	})
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

// value gives the result of an expression as text.
func (b browser) value(expression string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	must(b.t, err)
	return text
}

func (b browser) await(expression, want string) {
	b.t.Helper()
	testjob.Eventually(b.t, func() error { return differ(want, b.value(expression)) })
}

// text gives what can be seen of an element.
func (b browser) text(selector string) string {
	b.t.Helper()
	return b.value(fmt.Sprintf("document.querySelector(%q).innerText", selector))
}

func (b browser) count(selector string) string {
	return b.value(fmt.Sprintf("document.querySelectorAll(%q).length", selector))
}

// click uses the mouse, so it fails for an element that is hidden or covered.
func (b browser) click(selector string) {
	b.t.Helper()
	const centerOf = `(element => {
		element.scrollIntoView({block: "center"});
		const box = element.getBoundingClientRect();
		return (box.x + box.width / 2) + " " + (box.y + box.height / 2);
	})(document.querySelector(%q))`
	var x, y float64
	_, err := fmt.Sscan(b.value(fmt.Sprintf(centerOf, selector)), &x, &y)
	must(b.t, err)
	b.do(chromedp.MouseClickXY(x, y))
}

func (b browser) press(keys string) { b.do(chromedp.KeyEvent(keys)) }

// search types into the filter. chromedp also types a key that the page has used up, so that is taken out.
func (b browser) search(keys string) {
	b.press(kb.Escape + "/")
	b.value("document.activeElement.select()")
	b.press(keys)
}

// report makes a page, opens it, and returns its path.
func (b browser) report(args ...string) string {
	b.t.Helper()
	path := filepath.Join(b.t.TempDir(), "job.html")
	r := rankscope(b.t, append([]string{"report", "-o", path}, args...)...)
	if r.status != 0 {
		b.t.Fatal(r.stderr)
	}
	b.open(path)
	return path
}

func (b browser) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate("file://" + path))
	b.await(`"ready" in document.body.dataset`, "true")
}

// keep saves a picture if RANKSCOPE_TEST_PICTURES names a folder.
func (b browser) keep(name string) {
	if folder := os.Getenv("RANKSCOPE_TEST_PICTURES"); folder != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		must(b.t, err)
		must(b.t, os.WriteFile(filepath.Join(folder, name+".png"), picture, 0o600))
	}
}
