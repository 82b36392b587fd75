package redact

import (
	"bytes"
	"encoding/json"
	"slices"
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
	original, _ := json.Marshal(value) // what was decoded can be encoded
	encoded, _ := json.Marshal(maskValue(value, false, &secrets))
	if bytes.Equal(encoded, original) {
		return text, nil
	}
	return string(encoded), secrets
}

// maskValue is told whether the value stands under a secret name.
func maskValue(value any, isSecret bool, secrets *[]string) any {
	switch value := value.(type) {
	case string:
		if isSecret && value != "" {
			*secrets = append(*secrets, value)
			return Mask
		}
		masked, found := splitString(value)
		*secrets = append(*secrets, found...)
		return masked
	case json.Number:
		if isSecret && len(value) >= distinctLength { // a shorter one is likelier a token's id
			*secrets = append(*secrets, value.String())
			return Mask
		}
	case []any:
		for i, item := range value {
			value[i] = maskValue(item, isSecret, secrets)
		}
	case map[string]any:
		for key, item := range value {
			if !isSchema(item) {
				value[key] = maskValue(item, isSecret || isSecretName(key), secrets)
			}
		}
	}
	return value
}

// splitString masks a string that gives a secret away by its form: a bearer token, a URL, or more JSON.
func splitString(text string) (masked string, secrets []string) {
	switch {
	case strings.HasPrefix(text, "Bearer ") && strings.Count(text, " ") == 1:
		return Mask, []string{text}
	case strings.HasPrefix(text, "{") && json.Valid([]byte(text)):
		return splitJSON(text)
	case strings.Contains(text, "://") && !strings.ContainsAny(text, " \n"):
		masked, parts := splitURL(text)
		return masked, distinctParts(parts)
	}
	return text, nil
}

// isSchema spots the JSON Schema of a single value, such as that of a reply's field called "key".
func isSchema(value any) bool {
	object, _ := value.(map[string]any)
	kind, _ := object["type"].(string)
	return slices.Contains([]string{"string", "integer", "number", "boolean", "array"}, kind)
}
