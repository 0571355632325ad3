package relay_test

import (
	"fmt"

	"tethermux/relay"
)

func ExampleDecode() {
	request := relay.Decode([]byte(`{"id":"r1","method":"surface.send_text","params":{"surface_id":"%3","text":"ls"}}`))
	fmt.Printf("%s %s %+v\n", request.Method, request.Surface, request.Params)

	// A second selector does not replace the first.
	request = relay.Decode([]byte(`{"id":"r2","method":"surface.close","params":{"surface_id":"%3","surface_id":"%0"}}`))
	fmt.Println(request.Fault.Code, request.Fault.Message)
	// Output:
	// surface.send_text %3 {Text:ls}
	// invalid_request the request has the key "surface_id" twice
}
