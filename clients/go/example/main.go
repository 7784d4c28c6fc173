// Links texts over one stream, and prints each name with its class and its entity.
//
//	go run ./example [HOST:PORT [TEXT...]]
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"nerlink/nerlinkv1"
)

func main() {
	target, texts := "127.0.0.1:50051", []string{"🎉 We flew from Lisbon to Oslo."}
	if len(os.Args) > 1 {
		target = os.Args[1]
	}
	if len(os.Args) > 2 {
		texts = os.Args[2:]
	}
	if err := link(target, texts); err != nil {
		log.Fatal(err)
	}
}

func link(target string, texts []string) error {
	// For TLS, replace WithInsecure by WithTransportCredentials, and drop this check.
	token := strings.TrimSpace(os.Getenv("NERLINK_TOKEN"))
	if token != "" && !isLoopback(target) && os.Getenv("NERLINK_ALLOW_PLAINTEXT_TOKEN") != "true" {
		return fmt.Errorf("the token would travel to %s unencrypted; use TLS, or set NERLINK_ALLOW_PLAINTEXT_TOKEN=true", target)
	}
	connection, err := grpc.Dial(target, grpc.WithInsecure())
	if err != nil {
		return err
	}
	defer connection.Close()

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}
	// A long text with many candidates outgrows gRPC's default of 4 MB for a response.
	stream, err := nerlinkv1.NewLinkerServiceClient(connection).Link(ctx, grpc.MaxCallRecvMsgSize(math.MaxInt32))
	if err != nil {
		return err
	}

	// The server stops reading from a client that does not read, so send and receive at once.
	go send(stream, texts)
	failed := 0
	for {
		response, err := stream.Recv()
		if err == io.EOF {
			break
		} else if err != nil {
			return err
		}
		// A text that fails does not end the stream.
		if err := show(response, texts); err != nil {
			log.Print(err)
			failed++
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d texts failed", failed, len(texts))
	}
	return nil
}

func isLoopback(target string) bool {
	host, _, err := net.SplitHostPort(target)
	return err == nil && (host == "localhost" || net.ParseIP(host).IsLoopback())
}

func send(stream nerlinkv1.LinkerService_LinkClient, texts []string) {
	defer stream.CloseSend()
	for position, text := range texts {
		request := &nerlinkv1.LinkRequest{
			Id:   strconv.Itoa(position),
			Text: text,
			// Go slices strings by bytes.
			OffsetUnit: nerlinkv1.OffsetUnit_OFFSET_UNIT_UTF8,
		}
		if stream.Send(request) != nil {
			return // Recv reports the cause
		}
	}
}

func show(response *nerlinkv1.LinkResponse, texts []string) error {
	if response.Error != nil {
		return fmt.Errorf("text %s: %s", response.Id, response.Error.Message)
	}
	// Responses come as they are ready, so the id says which text this one answers.
	position, err := strconv.Atoi(response.Id)
	if err != nil {
		return err
	}
	for _, mention := range response.Mentions {
		entity := "-"
		if mention.Entity != nil {
			entity = mention.Entity.Id
		}
		name := texts[position][mention.Start:mention.End]
		fmt.Printf("%d\t%s\t%s\t%s\n", position, name, mention.NerClass, entity)
	}
	return nil
}
