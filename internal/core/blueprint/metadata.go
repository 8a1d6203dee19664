package blueprint

import (
	"github.com/beevik/etree"
)

// The element in <metadata> that holds a marker.
const (
	MarkerNamespace = "urn:terraform-provider-ironic"
	MarkerPrefix    = "ironic"
	markerTag       = "marker"
)

// MarkerElement returns a marker as virDomainSetMetadata takes it.
func MarkerElement(text string) string {
	document := etree.NewDocument()
	document.CreateElement(markerTag).SetText(text)
	element, _ := document.WriteToString()
	return element
}

// findMarker parses the content of <metadata>. The marker is nil if there is none.
func findMarker(metadata string) (root, marker *etree.Element) {
	document := etree.NewDocument()
	if err := document.ReadFromString("<metadata>" + metadata + "</metadata>"); err != nil {
		return etree.NewElement("metadata"), nil // cannot be: it was cut from parsed XML
	}
	for _, child := range document.Root().ChildElements() {
		if child.NamespaceURI() == MarkerNamespace {
			marker = child
		}
	}
	return document.Root(), marker
}

func markerIn(metadata string) string {
	if _, marker := findMarker(metadata); marker != nil {
		return marker.Text()
	}
	return ""
}

// withMarker keeps what other programs have put into <metadata>.
func withMarker(metadata, text string) string {
	root, marker := findMarker(metadata)
	if marker == nil {
		marker = root.CreateElement(MarkerPrefix + ":" + markerTag)
		marker.CreateAttr("xmlns:"+MarkerPrefix, MarkerNamespace)
	}
	marker.SetText(text)
	content := etree.NewDocument()
	for _, child := range root.ChildElements() {
		content.AddChild(child)
	}
	metadata, _ = content.WriteToString()
	return metadata
}
