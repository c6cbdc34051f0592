// A bare server on the official Go SDK: on stdio, or on HTTP if it is given a port.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type weight struct {
	Ounces float64 `json:"ounces"`
}

func result(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func grams(_ context.Context, _ *mcp.CallToolRequest, input weight) (*mcp.CallToolResult, any, error) {
	return result(fmt.Sprint(input.Ounces * 28)), nil, nil
}

func simmer(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
	time.Sleep(200 * time.Millisecond)
	return result("done"), nil, nil
}

func menu(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: "kitchen://menu", Text: "soup"}}}, nil
}

func recipe(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	message := &mcp.PromptMessage{Role: "user", Content: &mcp.TextContent{Text: "How do I make soup?"}}
	return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{message}}, nil
}

func main() {
	server := mcp.NewServer(&mcp.Implementation{Name: "bare", Version: "1.0.0"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "grams", Description: "Converts ounces to grams."}, grams)
	mcp.AddTool(server, &mcp.Tool{Name: "simmer", Description: "Takes a while."}, simmer)
	server.AddResource(&mcp.Resource{Name: "menu", URI: "kitchen://menu"}, menu)
	server.AddPrompt(&mcp.Prompt{Name: "recipe"}, recipe)

	if len(os.Args) > 1 {
		handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
		log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], http.NewCrossOriginProtection().Handler(handler)))
	}
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}
