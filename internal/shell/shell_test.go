package shell

import (
	"os/exec"
	"testing"
)

func TestWordIsOneArgument(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip(err)
	}
	for _, text := range []string{"", "a=date", "n/a", "two words", "it's", `"$HOME"`, "*", "~", "#N/A", `\N`, "a\tb'\\\"\n", "Größe"} {
		if got, err := exec.Command(bash, "-c", "printf '<%s>' "+Word(text)).Output(); err != nil || string(got) != "<"+text+">" {
			t.Errorf("%s gives %q (%v), want %q", Word(text), got, err, text)
		}
	}
}
