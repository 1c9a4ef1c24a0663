package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"scrim/adapters/config"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

func manual(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "..", page))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func blocks(t *testing.T, page, language string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(manual(t, page), -1) {
		found = append(found, match[1])
	}
	if found == nil {
		t.Fatalf("%s has no %s example", page, language)
	}
	return found
}

func TestTheManualsCommandsRunOnTheDemo(t *testing.T) {
	must.HaveTime(t, "many processes")
	t.Parallel()
	h := product.Demo(t)
	for _, page := range []string{"docs/tools.md", "docs/questions.md", "docs/merges.md", "docs/replay.md"} {
		for _, script := range blocks(t, page, "sh") {
			cmd := exec.Command("sh", "-ec", script)
			cmd.Dir, cmd.Env = h.Dir, h.Command().Env
			cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(product.Binary(t)))
			if output, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(output), `"records": []`) {
				t.Errorf("%s: %v\n%s\n%s", page, err, script, output)
			}
		}
	}
}

func TestTheManualsConfigurationLoads(t *testing.T) {
	t.Parallel()
	if _, err := config.Parse("scrim.yaml", []byte(blocks(t, "docs/configuration.md", "yaml")[0])); err != nil {
		t.Error(err)
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, page := range append(pages, "../../README.md", "../../CHANGELOG.md") {
		page = strings.TrimPrefix(filepath.ToSlash(page), "../../")
		if strings.HasPrefix(page, "docs/") && !strings.Contains(manual(t, "README.md"), "("+page+")") {
			t.Errorf("the README does not list %s", page)
		}
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(manual(t, page), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(filepath.Join("..", "..", target)); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if heading := `(?im)^#+ \W*` + strings.ReplaceAll(link[2], "-", `\W+`) + `\W*$`; link[2] != "" &&
				!regexp.MustCompile(heading).MatchString(manual(t, target)) {
				t.Errorf("%s: %s has no heading for #%s", page, target, link[2])
			}
		}
	}
}
