//go:build unix

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const repository = "../.."

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func textOf(path ...string) string { return string(must(os.ReadFile(filepath.Join(path...)))) }

// eachPage runs a test on the text of each page of the manual.
func eachPage(t *testing.T, test func(t *testing.T, path, text string)) {
	var paths []string
	for _, folder := range []string{".", "docs", "docs/cookbook"} {
		paths = append(paths, must(filepath.Glob(filepath.Join(repository, folder, "*.md")))...)
	}
	if len(paths) == 0 {
		t.Fatal("the manual is missing")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) { test(t, path, textOf(path)) })
	}
}

var fenced = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// blocks returns the code of a page that is in one of the languages.
func blocks(text string, languages ...string) (found []string) {
	for _, match := range fenced.FindAllStringSubmatch(text, -1) {
		if slices.Contains(languages, match[1]) {
			found = append(found, match[2])
		}
	}
	return found
}

var (
	link        = regexp.MustCompile(`\]\(([^):# ]*)(#[^)]*)?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
	makeTarget  = regexp.MustCompile("(?m)(?:^|`)make ([a-z][a-z0-9-]*)(?:`|$| +#| [A-Z]+=)")
	testName    = regexp.MustCompile("\\[`((?:Test|Example)\\w*)`\\]\\((.*?)\\)")
)

func TestDocsNameWhatExists(t *testing.T) {
	eachPage(t, func(t *testing.T, path, text string) {
		folder := filepath.Dir(path)
		for _, match := range link.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(folder, match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Error(err)
			} else if match[2] != "" && !slices.Contains(anchorsOf(textOf(target)), match[2]) {
				t.Errorf("%s has no heading %s", target, match[2])
			}
		}
		for _, match := range testName.FindAllStringSubmatch(text, -1) {
			if source, _ := os.ReadFile(filepath.Join(folder, match[2])); !strings.Contains(string(source), "func "+match[1]+"(") {
				t.Errorf("%s has no %s", match[2], match[1])
			}
		}
		for _, match := range makeTarget.FindAllStringSubmatch(text, -1) {
			if !strings.Contains(textOf(repository, "Makefile"), "\n"+match[1]+":") {
				t.Errorf("there is no make %s", match[1])
			}
		}
	})
}

func TestDocsIndexesListEveryPage(t *testing.T) {
	for index, folder := range map[string]string{"README.md": "docs", "docs/cookbook.md": "docs/cookbook"} {
		text := textOf(repository, index)
		for _, page := range must(filepath.Glob(filepath.Join(repository, folder, "*.md"))) {
			if name := filepath.Base(folder) + "/" + filepath.Base(page); !strings.Contains(text, "]("+name+")") {
				t.Errorf("%s does not list %s", index, name)
			}
		}
	}
}

func anchorsOf(text string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		anchors = append(anchors, "#"+strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}
