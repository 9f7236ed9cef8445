package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// completionScripts have a shell ask sluice about the words up to the cursor, so that a
// saved script suits every release. Given no answer, they offer files.
var completionScripts = map[string]string{
	"bash": `_sluice() {
  COMPREPLY=($(sluice completion bash -- "${COMP_WORDS[@]:0:COMP_CWORD+1}" 2>/dev/null))
}
complete -o default -F _sluice sluice
`,
	"zsh": `_sluice() {
  local -a found
  found=(${(f)"$(sluice completion zsh -- "${(@)words[1,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else compset -P '--*='; _files; fi
}
compdef _sluice sluice
`,
	"fish": `function __sluice_complete
  set -l word (commandline -ct)
  sluice completion fish -- (commandline -opc) "$word" 2>/dev/null | string match -r '.+'
end
complete -c sluice -n '__sluice_complete >/dev/null' -f -a '(__sluice_complete)'
`,
}

type completionCommand struct {
	Shell string   `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
	Words []string `arg:"" optional:"" help:"For the script: a command line, whose last word is to be completed."`
}

func (*completionCommand) Help() string {
	return `Add your shell's line to ~/.bashrc, ~/.zshrc (after compinit) or ~/.config/fish/config.fish:

  eval "$(sluice completion bash)"
  eval "$(sluice completion zsh)"
  sluice completion fish | source`
}

func (c *completionCommand) Run() error {
	text := completionScripts[c.Shell]
	if len(c.Words) > 0 {
		text = strings.Join(complete(c.Words[1:]), "\n") + "\n"
	}
	_, err := fmt.Print(text)
	return err
}

// complete lists what the last of the arguments may become.
func complete(args []string) []string {
	if len(args) == 0 {
		return nil
	}
	word, before := args[len(args)-1], args[:len(args)-1]
	if word == "=" { // bash makes it a word of its own
		word = ""
	} else if len(before) > 0 && before[len(before)-1] == "=" {
		before = before[:len(before)-1]
	}
	if flag, value, ok := strings.Cut(word, "="); ok && strings.HasPrefix(flag, "--") {
		values := complete(slices.Concat(before, []string{flag, value}))
		for i := range values {
			values[i] = flag + "=" + values[i]
		}
		return values
	}
	node := newParser(commands()).Model.Node
	if i := slices.IndexFunc(node.Children, func(c *kong.Node) bool { return slices.Contains(before, c.Name) }); i >= 0 {
		node = node.Children[i]
	}
	return slices.DeleteFunc(choices(node, before, word), func(choice string) bool {
		return choice == "" || !strings.HasPrefix(choice, word)
	})
}

// choices lists the values of the flag before a word, or else a command's flags or arguments.
func choices(node *kong.Node, before []string, word string) (found []string) {
	for _, flag := range slices.Concat(node.AllFlags(true)...) {
		names := []string{"--" + flag.Name, "-" + string(flag.Short)}
		if len(before) > 0 && slices.Contains(names, before[len(before)-1]) && !flag.IsBool() {
			return flag.EnumSlice()
		}
		found = append(found, names[0])
		if flag.Tag.Negatable != "" {
			found = append(found, "--no-"+flag.Name)
		}
	}
	if strings.HasPrefix(word, "-") {
		return found
	}
	found = nil
	for _, child := range node.Children {
		found = append(found, child.Name)
	}
	if len(before) == 1 && len(node.Positional) > 0 {
		found = node.Positional[0].EnumSlice()
	}
	return found
}
