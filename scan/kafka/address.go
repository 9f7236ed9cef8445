package kafka

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/sluice/sluice/scan"
)

// An address is what a path says: kafka://broker:9092,other:9092/topic?lost=skip.
type address struct {
	name    string // the path without its parameters
	brokers []string
	topic   string

	registry   string
	prefix     string // of the names of a record's own columns
	hasAvroKey bool
	skipsLost  bool
}

// parseAddress gives errors that leave out whatever part of the path may be a secret.
func parseAddress(path string) (address, error) {
	if strings.Contains(path, "@") {
		return address{}, &scan.Error{Path: scheme, Err: errors.New("a path must not hold credentials; set them in the environment")}
	}
	name, parameters, _ := strings.Cut(path, "?")
	brokers, topic, _ := strings.Cut(name[len(scheme):], "/")
	a := address{name: name, brokers: strings.Split(brokers, ","), topic: topic, prefix: "_"}
	if slices.Contains(a.brokers, "") || topic == "" || strings.ContainsAny(topic, "/*,") || strings.ContainsAny(name, ";&=") {
		return address{}, &scan.Error{Path: scheme, Err: errors.New("name a broker and one topic, as in kafka://broker:9092/orders")}
	} else if err := a.setParameters(parameters); err != nil {
		return address{}, &scan.Error{Path: name, Err: err}
	}
	return a, nil
}

func (a *address) setParameters(text string) error {
	parameters, err := url.ParseQuery(text)
	if err != nil {
		return errors.New("the parameters after ? are malformed")
	}
	for name := range parameters {
		switch value := parameters.Get(name); {
		case value == "" && name != "prefix": // as the end of a password with an ampersand would be
			return errors.New("a parameter after ? has no value")
		case name == "registry":
			a.registry = value
		case name == "prefix":
			a.prefix = value
		case name == "key" && value == "avro":
			a.hasAvroKey = true
		case name == "lost" && value == "skip":
			a.skipsLost = true
		default:
			return fmt.Errorf("the parameter %q is unknown or has a wrong value; there are registry=URL, prefix=TEXT, "+
				"key=avro and lost=skip, and credentials are set in the environment", name)
		}
	}
	return nil
}
