package redact

import (
	"encoding/json"
	"strings"
)

// JSON masks the strings that a JSON text holds under secret names, at any depth. Text that is not JSON is masked whole.
func JSON(text string) string {
	masked, _ := splitJSON(text)
	return masked
}

func splitJSON(text string) (masked string, secrets []string) {
	if text == "" {
		return "", nil
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	if !json.Valid([]byte(text)) || decoder.Decode(&value) != nil {
		return Mask, nil
	}
	value = maskValue("", value, &secrets)
	if len(secrets) == 0 {
		return text, nil
	}
	encoded, _ := json.Marshal(value) // what was decoded can be encoded
	return string(encoded), secrets
}

func maskValue(name string, value any, secrets *[]string) any {
	switch value := value.(type) {
	case string:
		if isSecretName(name) {
			*secrets = append(*secrets, value)
			return Mask
		}
	case []any:
		for i, item := range value {
			value[i] = maskValue(name, item, secrets)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = maskValue(key, item, secrets)
		}
	}
	return value
}
