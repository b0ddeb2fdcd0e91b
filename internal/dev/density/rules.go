package main

import (
	"fmt"
	"go/ast"
	"go/token"
)

const (
	maxValues = 2
	maxTerms  = 4
)

// checkFile returns a line for each place that breaks a rule.
func checkFile(positions *token.FileSet, file *ast.File) []string {
	var findings []string
	for node := range ast.Preorder(file) {
		problem := problemOf(node)
		if problem != "" {
			findings = append(findings, fmt.Sprintf("%v: %s", positions.Position(node.Pos()), problem))
		}
	}
	return findings
}

func problemOf(node ast.Node) string {
	switch node := node.(type) {
	case *ast.IfStmt:
		return initializerProblem(node.Init)
	case *ast.SwitchStmt:
		return initializerProblem(node.Init)
	case *ast.AssignStmt:
		if len(node.Rhs) > maxValues {
			return "an assignment sets three or more values: give each its own line"
		}
	case *ast.BinaryExpr:
		if terms(node) > maxTerms {
			return "a condition has five or more terms: name its parts"
		}
	case *ast.IndexExpr:
		if _, isLiteral := node.X.(*ast.CompositeLit); isLiteral {
			return "a literal is indexed in place: write a switch, or name the table"
		}
	}
	return ""
}

func initializerProblem(initializer ast.Stmt) string {
	if initializer == nil {
		return ""
	}
	assignment, isAssignment := initializer.(*ast.AssignStmt)
	if !isAssignment || assignment.Tok != token.DEFINE {
		return "work is hidden in an initializer: it may only declare what the condition tests"
	}
	return ""
}

// terms counts the operands of a chain of && and ||.
func terms(condition ast.Expr) int {
	switch condition := ast.Unparen(condition).(type) {
	case *ast.BinaryExpr:
		if condition.Op == token.LAND || condition.Op == token.LOR {
			return terms(condition.X) + terms(condition.Y)
		}
	case *ast.UnaryExpr:
		return terms(condition.X)
	}
	return 1
}
