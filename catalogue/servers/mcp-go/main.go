// A bare server on mcp-go: on stdio, or on HTTP if it is given a port.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

func grams(_ context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	ounces, isNumber := request.GetArguments()["ounces"].(float64)
	if !isNumber {
		return mcp.NewToolResultError("ounces must be a number"), nil
	}
	return mcp.NewToolResultText(fmt.Sprint(ounces * 28)), nil
}

func simmer(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	time.Sleep(200 * time.Millisecond)
	return mcp.NewToolResultText("done"), nil
}

func menu(context.Context, mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
	return []mcp.ResourceContents{mcp.TextResourceContents{URI: "kitchen://menu", Text: "soup"}}, nil
}

func recipe(context.Context, mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	message := mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent("How do I make soup?"))
	return mcp.NewGetPromptResult("A recipe", []mcp.PromptMessage{message}), nil
}

func main() {
	bare := server.NewMCPServer("bare", "1.0.0")
	ounces := mcp.WithNumber("ounces", mcp.Required())
	bare.AddTool(mcp.NewTool("grams", mcp.WithDescription("Converts ounces to grams."), ounces), grams)
	bare.AddTool(mcp.NewTool("simmer", mcp.WithDescription("Takes a while.")), simmer)
	bare.AddResource(mcp.NewResource("kitchen://menu", "menu"), menu)
	bare.AddPrompt(mcp.NewPrompt("recipe"), recipe)

	if len(os.Args) > 1 {
		handler := http.NewCrossOriginProtection().Handler(server.NewStreamableHTTPServer(bare))
		log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], handler))
	}
	if err := server.ServeStdio(bare); err != nil {
		log.Fatal(err)
	}
}
