package lang

import (
	"fmt"
	"slices"
	"strings"
)

// Limits on what one parse may build, so that a hostile file cannot exhaust the daemon.
const (
	// MaxDepth is how deep braces and %if may nest.
	MaxDepth = 64
	// MaxWords bounds the words of one text, each of which costs far more than its bytes.
	MaxWords = 500_000
	// MaxBytes bounds the words of one parse, after variables and aliases are put in. It is the size of
	// the largest relay request.
	MaxBytes = 16 << 20
)

// Parser turns text into commands. Only Specs is required.
type Parser struct {
	// Specs are the commands, in the order of list-commands.
	Specs []*Spec
	// Alias returns the command-alias for a word.
	Alias func(word string) (string, bool)
	// Getenv reads the global environment, for $NAME and ~.
	Getenv func(name string) string
	// Setenv is told of NAME=value and %hidden as they are read.
	Setenv func(name, value string, hidden bool)
	// Condition expands the format of an %if and says whether it is true. If nil, none is.
	Condition func(format string) bool
	// Trace is given each sequence that is built, as source-file -v prints it.
	Trace func(line string)
}

// Argv parses a command line, in which a word that ends in ";" ends a command.
func (p *Parser) Argv(argv []string) (List, error) {
	values := make([]Value, len(argv))
	for i, word := range argv {
		values[i].Text = word
	}
	return p.Values(values)
}

// Values is Argv for arguments that may hold braces, such as those of bind-key.
func (p *Parser) Values(values []Value) (List, error) {
	statements := []statement{{}}
	for _, v := range values {
		text, ends := v.Text, false
		if !v.IsBlock {
			text, ends = cutTerminator(text)
		}
		if last := &statements[len(statements)-1]; text != "" || !ends {
			v.Text = text
			last.words = append(last.words, word{Value: v})
		}
		if ends {
			statements = append(statements, statement{})
		}
	}
	return (&job{Parser: p, oneSequence: true}).build(statements, true)
}

func cutTerminator(text string) (string, bool) {
	if rest, escaped := strings.CutSuffix(text, `\;`); escaped {
		return rest + ";", false
	}
	return strings.CutSuffix(text, ";")
}

// String parses a command string, such as a hook or a branch of if-shell.
func (p *Parser) String(text string) (List, error) {
	return (&job{Parser: p, oneSequence: true}).parse(text)
}

// Value returns the commands of an argument that is either in braces or a command string.
func (p *Parser) Value(v Value) (List, error) {
	if v.IsBlock {
		return v.Block, nil
	}
	return p.String(v.Text)
}

// File parses a source file. Errors begin with its name and the line.
func (p *Parser) File(name, text string) (List, error) {
	return (&job{Parser: p, file: name}).parse(text)
}

// job is one parse.
type job struct {
	*Parser
	file        string
	oneSequence bool
	spent       int
}

// statement is a command whose name and flags have not been looked at yet.
type statement struct {
	words []word
	line  int
}

// word is a Value, or braces whose statements are still to be built.
type word struct {
	Value
	braces bool
	body   []statement
}

func (j *job) parse(text string) (List, error) {
	statements, err := j.read(text)
	if err != nil {
		return nil, err
	}
	return j.build(statements, true)
}

func (j *job) spend(bytes int) error {
	j.spent += bytes
	if j.spent > MaxBytes {
		return fmt.Errorf("command too long (the limit is %d MiB)", MaxBytes>>20)
	}
	return nil
}

func (j *job) locate(line int, err error) error {
	if j.file == "" {
		return err
	}
	return fmt.Errorf("%s:%d: %w", j.file, line, err)
}

func (j *job) build(statements []statement, aliases bool) (List, error) {
	var (
		list     List
		sequence Sequence
	)
	for i, s := range statements {
		commands, err := j.buildOne(s, aliases)
		if err != nil {
			return nil, err
		}
		sequence = append(sequence, commands...)
		ends := i == len(statements)-1 || !j.oneSequence && statements[i+1].line != s.line
		if ends && len(sequence) > 0 {
			j.trace(sequence, lastLine(s))
			list = append(list, sequence)
			sequence = nil
		}
	}
	return list, nil
}

// lastLine is the line that tmux reports for a statement: that of the last command inside its braces.
func lastLine(s statement) int {
	for _, w := range slices.Backward(s.words) {
		if len(w.body) > 0 {
			return lastLine(w.body[len(w.body)-1])
		}
	}
	return s.line
}

func (j *job) trace(sequence Sequence, line int) {
	if j.Trace != nil {
		j.Trace(fmt.Sprintf("%s:%d: %s", j.file, line, List{sequence}))
	}
}

func (j *job) buildOne(s statement, aliases bool) (Sequence, error) {
	if len(s.words) == 0 || s.words[0].braces || s.words[0].IsBlock {
		return nil, nil
	}
	if aliases && j.Alias != nil {
		if text, ok := j.Alias(s.words[0].Text); ok {
			return j.buildAlias(text, s)
		}
	}
	values := make([]Value, len(s.words))
	for i, w := range s.words {
		values[i] = w.Value
		if !w.braces {
			continue
		}
		block, err := j.build(w.body, aliases)
		if err != nil {
			return nil, err
		}
		values[i] = Value{Text: block.String(), IsBlock: true, Block: block}
		if err := j.spend(len(values[i].Text)); err != nil {
			return nil, j.locate(s.line, err)
		}
	}
	line := lastLine(s)
	spec, err := Find(j.Specs, values[0].Text)
	if err != nil {
		return nil, j.locate(line, err)
	}
	args, err := spec.parseArgs(values[1:])
	if err != nil {
		return nil, j.locate(line, err)
	}
	return Sequence{{Spec: spec, Args: args}}, nil
}

// buildAlias gives the statement's arguments to the alias's last command. Aliases do not nest.
func (j *job) buildAlias(text string, s statement) (Sequence, error) {
	statements, err := j.read(text)
	if err != nil || len(statements) == 0 {
		return nil, err
	}
	last := &statements[len(statements)-1]
	last.words = append(last.words, s.words[1:]...)
	var sequence Sequence
	for _, each := range statements {
		each.line = s.line
		commands, err := j.buildOne(each, false)
		if err != nil {
			return nil, err
		}
		sequence = append(sequence, commands...)
	}
	return sequence, nil
}
