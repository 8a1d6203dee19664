package impact

import "strings"

// Notice is a warning in a plan. Terraform folds warnings that share a summary
// into one, so each summary names its machine. Pipelines look for "erases disks"
// and "reinstalls": only Impact.Warning may put those words in a summary.
type Notice struct{ Summary, Detail string }

// NoSecureErase follows every statement that a node's data is lost.
const NoSecureErase = "Lost does not mean securely erased: files and the config drive can still be read from the raw disks, " +
	"unless Ironic's cleaning runs its erase_devices step."

// Warning announces the impact. It reports false if the impact is harmless.
func (i Impact) Warning() (Notice, bool) {
	if i.Harm == Harmless {
		return Notice{}, false
	}
	var paragraphs []string
	if i.Route != "" {
		paragraphs = append(paragraphs, "Route: "+i.Route)
	}
	if explanation := i.Explanation(); explanation != "" {
		paragraphs = append(paragraphs, explanation)
	}
	paragraphs = append(paragraphs, i.Details...)
	return Notice{i.Subject + ": this plan " + i.Phrase(), strings.Join(paragraphs, "\n\n")}, true
}

// Phrase completes "this plan": "reinstalls it, and erases disks".
func (i Impact) Phrase() string {
	var parts []string
	if i.Harm.Any(Installs) {
		parts = append(parts, "reinstalls it")
	}
	switch {
	case i.Certain.Erases():
		parts = append(parts, "erases disks")
	case i.Harm.Erases():
		parts = append(parts, "erases disks if an attempt fails")
	case i.Harm == Restarts:
		parts = append(parts, "restarts it")
	}
	phrase := strings.Join(parts, ", and ")
	if i.Undecided {
		phrase += ", depending on values known only after apply"
	}
	return phrase
}

// Explanation says what Ironic does to the disks. For libvirt, Details say it.
func (i Impact) Explanation() string {
	if i.Outcome != "" {
		return i.Outcome
	}
	var sentences []string
	switch {
	case i.Certain.Any(Installs):
		sentences = append(sentences, "The image overwrites the root disk.")
	case i.Harm.Any(Installs):
		sentences = append(sentences, "A deploy that has finished, or is under way, is not repeated. If a new attempt is needed, the image overwrites the root disk.")
	}
	switch {
	case i.Certain.Any(Undeploys):
		sentences = append(sentences, "The running instance is undeployed, and all data on the machine is lost.")
	case i.Certain.Any(Discards):
		sentences = append(sentences, "The failed instance is undeployed, and all data on the machine is lost.")
	case i.Certain.Any(Cleans):
		sentences = append(sentences, "The machine is cleaned, and the data on all its disks is lost.")
	case i.Harm.Any(Cleans | Discards | Undeploys):
		sentences = append(sentences, "If an attempt fails, the machine is cleaned, and the data on all its disks is lost.")
	}
	if i.Harm.Any(Cleans | Discards | Undeploys) {
		sentences = append(sentences, NoSecureErase)
	}
	return strings.Join(sentences, " ")
}
