package values

import (
	"errors"
	"fmt"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
)

// NotTheMask refuses a secret that was copied from Ironic's answer.
func NotTheMask(secret string) error {
	if secret == declared.Mask {
		return errors.New("this is the mask that Ironic shows in place of a secret: give the secret itself")
	}
	return nil
}

// NoMasks checks a driver_info or an instance_info. The provider never writes the mask to those.
func NoMasks(object declared.Object) error {
	for _, key := range declared.Keys(object) {
		text, _ := object[key].(string)
		if err := NotTheMask(text); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}
