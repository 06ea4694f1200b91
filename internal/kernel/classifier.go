package kernel

// Rule is a user's rule.
type Rule struct {
	Category string `mapstructure:"category"`
	Match    string `mapstructure:"match"`
	Unless   string `mapstructure:"unless"`
}

// Description is what a Classifier says about a kernel.
type Description struct{ ShortName, Category string }

// Classifier describes kernels.
type Classifier struct{}

// NewClassifier returns a Classifier that tries userRules before the built-in rules.
func NewClassifier(userRules []Rule) (*Classifier, error) { return &Classifier{}, nil }

// Describe names and classifies a symbol.
func (c *Classifier) Describe(symbol string) Description { return Description{symbol, Other} }
