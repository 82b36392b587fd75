package routerapi

import (
	"encoding/json"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/inferpace/inferpace/internal/mock/generate"
)

// adapterRequest names a LoRA adapter. Its path is required, as on a real server, and is never opened.
type adapterRequest struct {
	Name    string `json:"lora_name"`
	Path    string `json:"lora_path"`
	InPlace bool   `json:"load_inplace"`
}

func (a *API) readAdapter(c echo.Context) (request adapterRequest, err error) {
	body, err := a.svc.ReadBody(c.Request())
	if err != nil {
		return request, err
	}
	if json.Unmarshal(body, &request) != nil || request.Name == "" {
		return request, generate.Errorf(generate.Invalid, "The body must be an object with a 'lora_name'.")
	}
	return request, nil
}

func (a *API) loadAdapter(c echo.Context) (name string, err error) {
	request, err := a.readAdapter(c)
	if err != nil {
		return "", err
	}
	if request.Path == "" {
		return "", generate.Errorf(generate.Invalid, "Both 'lora_name' and 'lora_path' must be provided.")
	}
	return request.Name, a.svc.LoadAdapter(request.Name, request.InPlace)
}

func (a *API) unloadAdapter(c echo.Context) (name string, err error) {
	request, err := a.readAdapter(c)
	if err != nil {
		return "", err
	}
	return request.Name, a.svc.UnloadAdapter(request.Name)
}

func (a *API) loadVLLMAdapter(c echo.Context) error {
	name, err := a.loadAdapter(c)
	if err != nil {
		return err
	}
	return c.String(http.StatusOK, "Success: LoRA adapter '"+name+"' added successfully.")
}

func (a *API) unloadVLLMAdapter(c echo.Context) error {
	name, err := a.unloadAdapter(c)
	if err != nil {
		return err
	}
	return c.String(http.StatusOK, "Success: LoRA adapter '"+name+"' removed successfully.")
}

// sglangAdapterRoute answers with the adapters that are now loaded. Each one's name stands for its path.
func (a *API) sglangAdapterRoute(change func(echo.Context) (string, error)) echo.HandlerFunc {
	return func(c echo.Context) error {
		status, message := http.StatusOK, ""
		if _, err := change(c); err != nil {
			status, message = http.StatusBadRequest, err.Error()
		}
		loaded := map[string]string{}
		for _, name := range a.svc.Models()[0].LoRAs {
			loaded[name] = name
		}
		return c.JSON(status, object{"success": status == http.StatusOK, "error_message": message, "loaded_adapters": loaded})
	}
}
